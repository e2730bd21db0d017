#include "io/table.hpp"

#include <algorithm>
#include <cmath>

#include "io/scratch_folder.hpp"
#include "io/text_cell.hpp"

namespace sonde {
namespace {

std::vector<double> table_numbers(const std::string& text, std::optional<double> missing = {}) {
  const ScratchFolder folder;
  return open_arrays(folder.write("t.csv", text), missing)->open("")->read_all();
}

TEST(TextTable, EverydayFormsGiveTheSameNumbers) {
  for (const char* text : {
           "x,y\n1.5,-2\n3,4.25\n",
           "1.5,-2\n3,4.25",
           "\xEF\xBB\xBFx,y\r\n1.5,-2\r\n\r\n3,4.25\r\n,\r\n",
           "x,y\r1.5,-2\r3,4.25\r",
           "x;y\n1,5;-2\n3;4,25\n",
           "1,5;-2\n3;4,25\n",
           "sep=;\nx;y;\n1,5;-2;\n3;4,25;\n",
           "x\ty\n1,5\t-2\n3\t4,25\n",
           "x,y\n\"1,5\",\"-2\"\n\"3\",\"4,25\"\n",
           "  1.5 \t -2  \n  3   4.25\n",
           "# made by a model\n# x y\n0.15D+01 -2\n# 9 9\n+3 425e-2\n",
           "Survey of 3 May\n\nx, y\n1.5, -2\n3, 4.25\n",
           "Survey,,\nExported,2020-01-01,\n,,\nname,x,y\nA,1.5,-2\nB 2,3,4.25\n",
           "sep=,\nSurvey\n\"\"\nheat\n1.5\n-2\n3\n4.25\n",
           "Survey\nx\n1.5\n-2\n3\n4.25\n",
           "# the \"best\" run\n# made in May, by hand\na,b\n1.5,-2\n3,4.25\n",
           "#x,y\n1.5,-2\n# 7,7\n3,4.25\n",
           "#,x,y\n1,1.5,-2\n2,3,4.25\n",
           "id,x,y\n#1,1.5,-2\n#x,3,4.25\n",
           "Survey\n1.5,-2\n3,4.25\n",
           "x,y\n(m),(m)\n1.5,-2\n3,4.25\n",
           ",where,where\nname,a,b\nA,1.5,-2\nB,3,4.25\n",
           "\"\",\"V1\",\"V2\"\n\"1\",1.5,-2\n\"2\",3,4.25\n",
           "\"V1\" \"V2\"\n\"1\" 1.5 -2\n\"2\" 3 4.25\n",
           ",0,1\n0,1.5,-2\n1,3,4.25\n",
           "date,101,102\n43831,1.5,-2\n43832,3,4.25\n",
           "31 Jan 2024,1.5,-2\n29 Feb 2024,3,4.25\n",
           "31.01.2024;1,5;-2\n29.02.2024;3;4,25\n",
           "x,note,y\n1.5,\"a, \"\"b\"\"\nc\",-2\n3,d; e,4.25\n",
           "\"Best\" run\nname,x,y\n5\" pipe,1.5,-2\n \"b\" ,3,4.25\n",
           "Buoy 1\t1.5\t-2\nBuoy 2\t3\t4.25\n",
           "1,5 -2,0\n3,0 4,25\n",
           "```csv\nx,y\n1.5,-2\n3,4.25\n```\n",
           "| x | y |\n|---|---|\n| 1.5 | -2 |\n| 3 | 4.25 |\n",
       }) {
    SCOPED_TRACE(text);
    EXPECT_NO_THROW(EXPECT_EQ(table_numbers(text), (std::vector{1.5, -2.0, 3.0, 4.25})));
  }
}

TEST(TextTable, DoubtIsNamed) {
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"", "empty"},
           {"x,y\n", "no rows"},
           {"x,y\n1,2\n3\n4,5\n", "line 3: expected 2 cells"},
           {"x,y\n1,2\n3,4,5\n6,7\n8,9\n", "line 3: expected 2 cells"},
           {"x,y\n1,2\n3,\"4\n", "line 3: a quotation mark"},
           {"x,y\n1,2 m\n3,4 m\n", "line 2, column y"},
           {"x,y\n1,(2)\n3,(4)\n", "line 2, column y"},
           {"x;y\n1;1,23.5\n3;4\n", "line 2, column y"},
           {"x;y\n1.493;1.004,6\n3;4\n", "one decimal mark"},
           {"a,b\nabout 1,2\n3,4\n5,6\n", "line 2, column a"},
           {"about 1,2\n3,4\n5,6\n", "line 1, column 1"},
           {"x,y\nm,m\n1,2\n3,4\n", "line 2, column x"},
           {"x,y\n1,#DIV/0!\n3,4\n", "#DIV/0!"},
           {"x,y\n1,inf\n3,4\n", "inf"},
           {"x,y\n1,\"1,234\"\n3,4\n", "thousands"},
           {"x;y\n1,5;1.234\n3;4\n", "one decimal mark"},
           {"x\n1,5\n2,25\n", "decimal comma"},
           {"0,1\n0.5,0.25\n", "columns' numbers"},
           {"name,x\nA,1\nB,2\nTotal,3\n", "line 4"},
           {"x,y\n1,2\n3,-9999\n", "line 3, column y: -9999 looks like a fill value"},
           {"name,x\nA,1\nZ\xfcrich,2\n", "line 3: is not UTF-8"},
           {std::string("\xff\xfex\0", 4), "UTF-16"},
       }) {
    EXPECT_TRUE(refused_with(cause, [&] { table_numbers(text); })) << text;
  }
}

TEST(TextTable, ThousandsSeparatorsAreReadWhereTheyLeaveNoDoubt) {
  for (const char* text :
       {"x,y\n\"1,234,567.5\",\"-2,000.25\"\n", "x;y\n1.234.567,5;−2.000,25\n",
        "x;y\n1\u00A0234\u00A0567,5;-2\u202F000,25\n", "x\ty\n1'234'567.5\t-2'000.25\n"}) {
    EXPECT_EQ(table_numbers(text), (std::vector{1234567.5, -2000.25})) << text;
  }
}

TEST(TextTable, GapsAreNan) {
  const std::vector<double> values = table_numbers("a,b,c\nNA,,1\nn/a,NaN,-9999\n", -9999);
  EXPECT_EQ(std::ranges::count_if(values, [](double x) { return std::isnan(x); }), 5);
  EXPECT_EQ(values.at(2), 1);
  EXPECT_EQ(table_numbers("depth\n-999\n-1200\n").front(), -999);
  EXPECT_EQ(table_numbers("depth\n-999\n1\n", std::nan("")).front(), -999);
}

TEST(TextTable, ReadsBackTheTextThatCsvCellWrote) {
  const ScratchFolder folder;
  for (const std::string name : {"=1+1", "'=1", "-A", "@b", "a,\"b\"", "a;b", "# 4", "'s", "Ω"}) {
    const std::string cell = csv_cell(name);
    EXPECT_NE(cell.find_first_of("=+-@"), cell.find_first_not_of('"'));
    const TextTable table(folder.write("t.csv", "id,x\n" + cell + ",1\nB,2\n"));
    EXPECT_EQ(table.text(0, 0), name);
  }
}

}  // namespace
}  // namespace sonde
