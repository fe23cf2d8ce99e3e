// The C++ wrapper's views, spans and adoption.
#include <memory>
#include <vector>

#include "tensorbuf/tensorbuf.hpp"
#include "tests/capi/support.h"

namespace {

namespace tb = tensorbuf;
using Catch::Contains;
using test::NoLeaks;

}  // namespace

TEST_CASE_METHOD(NoLeaks, "A view follows any strides, and keeps the bytes") {
  const auto table = tb::Tensor::from_vector(std::vector<int32_t>{0, 1, 2, 3, 4, 5}, {2, 3});
  const auto view = table.slice(1, 2, 3, -1).transpose().view<int32_t, 2>();
  CHECK(view.dims() == std::array<int64_t, 2>{3, 2});
  CHECK(view(0, 1) == 5);
  view.at(2, 1) = 9;
  CHECK(table.to_vector<double>() == std::vector<double>{0, 1, 2, 9, 4, 5});
  CHECK_THROWS_WITH(view.at(3, 0), Contains("outside"));
  CHECK_THROWS_WITH(view.at(0, -1), Contains("outside"));
  const auto scalar = table.index(0, 0).index(0, 2).view<const int32_t, 0>();
  CHECK(scalar() == 2);
}

TEST_CASE_METHOD(NoLeaks, "A view refuses what it would misread") {
  const auto bytes = tb::Tensor::from_vector(std::vector<uint8_t>(5), {5});
  CHECK_THROWS_WITH((bytes.view<int8_t, 1>()), Contains("another type"));
  CHECK_THROWS_WITH((bytes.view<uint8_t, 2>()), Contains("another rank"));
  CHECK_THROWS_WITH((bytes.read_only().view<uint8_t, 1>()), Contains("read-only"));
  CHECK_THROWS_WITH((bytes.with_quantization({{2}}).view<uint8_t, 1>()), Contains("quantization"));
  CHECK_THROWS_WITH((bytes.slice(0, 1, 4).bitcast(TB_FLOAT32).view<float, 1>()),
                    Contains("misaligned"));
}

TEST_CASE_METHOD(NoLeaks, "A bool is only ever 0 or 1") {
  const auto bools = tb::Tensor::from_vector(std::vector<uint8_t>{0, 2, 1}, {3}).bitcast(TB_BOOL);
  CHECK(bools.to_vector<bool>() == std::vector{false, true, true});
  CHECK_THROWS_WITH((bools.view<const bool, 1>()), Contains("other than 0 and 1"));
  const auto ends = bools.slice(0, 0, 2, 2).view<const bool, 1>();
  CHECK(ends(1));
}

TEST_CASE_METHOD(NoLeaks, "Vectors and arrays are taken over, and freed once") {
  std::vector<float> values(4);
  const float* const address = values.data();
  const auto tensor = tb::Tensor::from_vector(std::move(values), {2, 2});
  CHECK(tensor.span<const float>().data() == address);
  CHECK(tensor.span<float>().size() == 4);
  CHECK_THROWS_WITH(tb::Tensor::from_vector(std::vector<float>(3), {2}), Contains("2 items"));
  CHECK_THROWS_AS(tb::Tensor::from_vector(std::vector<float>(1), {2}), tb::Error);

  int frees = 0;
  const auto array = [&] {
    const auto free = [&](const int16_t* data) {
      ++frees;
      delete[] data;
    };
    return std::unique_ptr<int16_t[], decltype(free)>(new int16_t[2]{3, 4}, free);
  };
  tb::Tensor last = tb::Tensor::from_array(array(), {2}).index(0, 1);
  CHECK(frees == 0);
  CHECK(last.to_vector<int>() == std::vector{4});
  last.reset();
  CHECK_THROWS_AS(tb::Tensor::from_array(array(), {-2}), tb::Error);
  CHECK(frees == 2);
}
