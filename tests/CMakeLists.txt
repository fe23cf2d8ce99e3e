add_subdirectory(core)
add_subdirectory(capi)
add_subdirectory(abi)
