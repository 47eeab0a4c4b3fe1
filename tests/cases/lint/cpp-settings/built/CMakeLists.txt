include(flags.cmake)
