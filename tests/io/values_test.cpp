#include "io/values.hpp"

#include <fmt/format.h>

#include "io/scratch_folder.hpp"

namespace sonde {
namespace {

/// Three points on a line. Each rank reads files of its own.
class ValueTables : public testing::Test {
 protected:
  ValueTables() {
    keys.coordinates = Matrix(3, 1);
    keys.coordinates(0, 0) = -1;
    keys.coordinates(1, 0) = 0.3333333;
    keys.coordinates(2, 0) = 1;
  }

  Values read(const std::vector<std::string>& contents) {
    files.paths.clear();
    for (const std::string& content : contents) {
      files.paths.push_back(folder.write(fmt::format("{}.csv", files.paths.size()), content));
    }
    return read_values(Comm(), files, keys);
  }
  /// "label: 1 2 3; ..."
  std::string shown(const std::vector<std::string>& contents) {
    try {
      const Values values = read(contents);
      std::string text;
      for (Index field = 0; field < values.fields(); ++field) {
        text += (field > 0 ? "; " : "") + values.labels[field] + ":";
        for (const double value : values.readings.col(field)) text += fmt::format(" {}", value);
      }
      return text;
    } catch (const InputError& error) {
      return error.what();
    }
  }
  void expect_refusal(const std::vector<std::string>& contents, const std::string& cause) {
    const std::string message = shown(contents);
    EXPECT_NE(message.find(cause), std::string::npos) << message;
    EXPECT_NE(message.find(".csv"), std::string::npos) << message;
  }

  ScratchFolder folder;
  DesignKeys keys{.ids = {"a", "b", "=c"},
                  .indices = {7, 2, 4},
                  .axis_names = {"x"},
                  .columns = {"campaign", "mu_without"}};
  ValueFiles files;
};

TEST_F(ValueTables, RowsArePointsByIdIndexOrCoordinates) {
  const std::string expected = "u: 1 2 3; v: 4 nan 6";
  EXPECT_EQ(shown({"id,index,x,campaign,mu_without,u,v\n'=c,4,1,0,inf,3,6\na,7,-1,0,2,1,4\n"
                   "b,2,0.33,0,2,2,\n"}),
            expected);
  EXPECT_EQ(shown({",u,ID,v\n0,2,b,NA\n1,1,a,4\n2,3,=c,6\n"}), expected);
  EXPECT_EQ(shown({"station,u,v\nb,2,NaN\na,1,4\n=c,3,6\n"}), expected);
  EXPECT_EQ(shown({"index,Mu Without,u,v\n2,9,2,\n4,9,3,6\n7,9,1,4\n"}), expected);
  EXPECT_EQ(shown({"x,u,v\n1,3,6\n0.333,2,\n-1,1,4\n"}), expected);
  EXPECT_EQ(shown({"X (m),u,v\n1,3,6\n0.333,2,\n-1,1,4\n"}), expected);
  EXPECT_EQ(shown({"u,v\n1,4\n2,\n3,6\n"}), expected);
}

TEST_F(ValueTables, RowsAreFieldsUnderIdsOrWithADate) {
  const std::string expected = "2020-01: 1 2 3; 2020-02: 4 nan 6";
  EXPECT_EQ(shown({"date,'=c,a,b\n2020-01,3,1,2\n2020-02,6,4,\n"}), expected);
  EXPECT_EQ(shown({"b,a,=c,date\n2,1,3,2020-01\n,4,6,2020-02\n"}), expected);
  EXPECT_EQ(shown({"date,s1,s2,s3\n2020-01,1,2,3\n2020-02,4,,6\n"}), expected);
  EXPECT_EQ(shown({"date,id,u\n2020-01,a,1\n2020-02,a,4\n2020-01,b,2\n2020-02,b,\n2020-01,=c,3\n"
                   "2020-02,=c,6\n"}),
            expected);
  EXPECT_EQ(shown({"year,b,a,=c\n1999,2,1,3\n"}), "1999: 1 2 3");
  keys.ids = {"41001", "41002", "41003"};
  EXPECT_EQ(shown({"41003,41001,41002\n3,1,2\n"}), "0: 1 2 3");
}

TEST_F(ValueTables, ASquareTableNeedsItsLayout) {
  const std::string square = "1,2,3\n4,5,6\n7,8,9\n";
  expect_refusal({square}, "--layout");
  files.layout = "points";
  EXPECT_EQ(shown({square}), "0: 1 4 7; 1: 2 5 8; 2: 3 6 9");
  expect_refusal({"a,b,=c\n1,2,3\n"}, "contradicts");
  files.layout = "fields";
  EXPECT_EQ(shown({square}), "0: 1 2 3; 1: 4 5 6; 2: 7 8 9");
}

TEST_F(ValueTables, OptionsChooseColumnsAndMarkGaps) {
  const std::string table = "id,seconds,u,state\na,60,1,done\nb,61,-999,failed\n=c,62,3,done\n";
  files.missing = -999;
  EXPECT_EQ(read({table}).notes.size(), 1);
  files.variables = {"u"};
  EXPECT_EQ(shown({table}), "u: 1 nan 3");
  files.variables = {"w"};
  expect_refusal({table}, "no column 'w'");
}

TEST_F(ValueTables, FilesAddPointsRerunsOrFields) {
  const std::string first = "id,u\na,1\nb,\n";
  EXPECT_EQ(shown({first, "id,u\n=c,3\n"}), "u: 1 nan 3");
  EXPECT_EQ(shown({first, "id,u\n=c,3\n", "id,u\nb,2\n"}), "u: 1 2 3");
  EXPECT_EQ(shown({"u\n1\n2\n3\n", "u\n4\n5\n6\n"}), "u: 1 2 3; u: 4 5 6");
  expect_refusal({first, "id,u\n=c,3\na,5\n"}, "gives 5 for 'u' at a");
}

TEST_F(ValueTables, ASiteMayHaveSeveralReadings) {
  keys.readings = {"u", "v"};
  EXPECT_EQ(shown({"id,v,u\nb,4,3\na,2,1\n=c,,5\n"}), "0: 1 2 3 4 5 nan");
  EXPECT_EQ(shown({"id,f_u,g_u,f_v,g_v\na,1,0,2,0\nb,3,0,4,0\n=c,5,0,6,0\n"}),
            "f: 1 2 3 4 5 6; g: 0 0 0 0 0 0");
  EXPECT_EQ(shown({"id,east,north\na,1,2\nb,3,4\n=c,5,6\n"}), "east: 1 2 3 4 5 6");
  EXPECT_EQ(shown({"t,a:u,b:u,=c:u,a:v,b:v,=c:v\n0.5,1,3,5,2,4,6\n"}), "0.5: 1 2 3 4 5 6");
  expect_refusal({"id,u\na,1\nb,3\n=c,5\n"}, "2 readings u, v");
  expect_refusal({"id,v,w\na,1,2\nb,3,4\n=c,5,6\n"}, "2 readings u, v");
}

TEST_F(ValueTables, WholeFieldsAreReadAtThePoints) {
  keys.shape = {8};
  EXPECT_EQ(shown({"10,11,12,13,14,15,16,17\n"}), "0: 17 12 14");
}

TEST_F(ValueTables, AMismatchIsNamed) {
  expect_refusal({"id,u\na,1\nb,2\nd,3\n"}, "the id 'd'");
  expect_refusal({"run,u\nbb,2\na,1\n=c,3\n"}, "the id 'bb'");
  expect_refusal({"a,b,=c,d\n1,2,3,4\n"}, "the id 'd'");
  expect_refusal({"index,u\n7,1\n2,2\n5,3\n"}, "has index 5");
  expect_refusal({"id,u\na,1\nb,2\n"}, "=c is not there");
  expect_refusal({"id,u\na,1\nb,2\na,3\n"}, "already gives a");
  expect_refusal({"id,index,u\na,7,1\nb,3,2\n=c,4,3\n"}, "another design's table");
  expect_refusal({"id,x,u\na,1,1\nb,0.33,2\n=c,-1,3\n"}, "another design's table");
  expect_refusal({"x,u\n-1,1\n0.5,2\n1,3\n"}, "these coordinates");
  expect_refusal({"1\n2\n3\n4\n"}, "expected 3 values");
  expect_refusal({"id,x\na,-1\nb,0.33\n=c,1\n"}, "no column holds values");
  expect_refusal({"id,u\na,1\nb,inf\n=c,3\n"}, "line 3, column u");
  expect_refusal({"id,u\na,1\nb,-9999\n=c,3\n"}, "at b: -9999 looks like a fill value");
  expect_refusal({"id,u\na,1\nb,1e308\n=c,3\n"}, "at b: 1e+308 is too large");
  expect_refusal({"id,u,v\na,failed,1\nb,2,2\n=c,3,3\n"}, "failed");
}

}  // namespace
}  // namespace sonde
