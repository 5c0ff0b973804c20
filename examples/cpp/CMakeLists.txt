cmake_minimum_required(VERSION 4.4)
project(render_scene LANGUAGES CXX)

find_package(rushlight REQUIRED)
add_executable(render_scene render_scene.cpp)
target_link_libraries(render_scene PRIVATE rushlight::rushlight)
