cmake_minimum_required(VERSION 3.18)
project(rebinding CXX)

find_package(Torch REQUIRED)
add_executable(rebinding rebinding.cpp)
target_compile_features(rebinding PRIVATE cxx_std_20)
target_link_libraries(rebinding PRIVATE ${TORCH_LIBRARIES})
