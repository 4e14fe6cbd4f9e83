// Registers a plain function as an operator, for `functions=`. The dispatcher knows only int64_t
// and double, so other numbers are converted on the way in and out.
#pragma once

#include <ATen/core/Tensor.h>
#include <torch/library.h>

namespace ladder_bind {

template <typename T>
struct Wide {
  using Integer = std::conditional_t<std::is_same_v<T, bool>, bool, int64_t>;
  using Other = std::conditional_t<std::is_floating_point_v<T>, double, T>;
  using type = std::conditional_t<std::is_integral_v<T>, Integer, Other>;
};
template <typename T>
using wide = typename Wide<std::decay_t<T>>::type;
template <typename T>
struct Wide<std::vector<T>> {
  using type = std::vector<wide<T>>;
};
template <typename T>
struct Wide<std::optional<T>> {
  using type = std::optional<wide<T>>;
};
template <typename... T>
struct Wide<std::tuple<T...>> {
  using type = std::tuple<wide<T>...>;
};
template <typename A, typename B>
struct Wide<std::pair<A, B>> : Wide<std::tuple<A, B>> {};

template <typename To, typename From>
To convert(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (std::is_integral_v<To>) {
    const bool fits = static_cast<From>(static_cast<To>(value)) == value;
    TORCH_CHECK(fits && (value >= 0 || std::is_signed_v<To>), value, " does not fit its C++ type");
    return value;
  } else if constexpr (requires { value.begin(); }) {
    To items;
    for (auto item : value) items.push_back(convert<typename To::value_type>(item));
    return items;
  } else {
    return To(value);
  }
}

template <auto function, typename Result, typename... Args>
void define(torch::Library& library, const char* name, Result (*)(Args...)) {
  const auto wrapper = [](wide<Args>... args) -> wide<Result> {
    // Named, so that a parameter such as Tensor& has something to refer to.
    const auto call = [](std::decay_t<Args>... narrow) { return function(narrow...); };
    if constexpr (std::is_void_v<Result>) {
      call(convert<std::decay_t<Args>>(std::move(args))...);
    } else {
      return convert<wide<Result>>(call(convert<std::decay_t<Args>>(std::move(args))...));
    }
  };
  // Explicit, or torch would refuse a fake for it.
  library.def(name, torch::dispatch(c10::DispatchKey::CompositeExplicitAutograd, wrapper));
}

template <auto function>
void define(torch::Library& library, const char* name) {
  define<function>(library, name, function);
}

}  // namespace ladder_bind
