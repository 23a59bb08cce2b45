# The layout is fixed, because the program finds its libraries at ../lib/memreel. Nothing installed names the
# prefix, so it can be moved.
include(CMakePackageConfigHelpers)

install(TARGETS memreel DESTINATION bin)
install(TARGETS memreel_recorder memreel_mono_module DESTINATION lib/memreel)
install(FILES ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libmemreel-recorder.a ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/static.options
    DESTINATION lib/memreel)
install(DIRECTORY include/memreel DESTINATION include)
install(DIRECTORY docs DESTINATION share/doc/memreel)
install(FILES README.md DESTINATION share/doc/memreel)
install(FILES LICENSE DESTINATION share/doc/memreel RENAME copyright)

add_library(memreel_header INTERFACE)
set_target_properties(memreel_header PROPERTIES EXPORT_NAME memreel)
add_library(memreel_static_program INTERFACE)
set_target_properties(memreel_static_program PROPERTIES EXPORT_NAME static)
set(installed $<INSTALL_PREFIX>/lib/memreel)
target_link_options(memreel_static_program INTERFACE
    $<INSTALL_INTERFACE:-Wl,@${installed}/static.options,${installed}/libmemreel-recorder.a>)
install(TARGETS memreel_header memreel_static_program EXPORT memreel INCLUDES DESTINATION include)
install(EXPORT memreel NAMESPACE memreel:: FILE memreel-config.cmake DESTINATION share/cmake/memreel)
write_basic_package_version_file(memreel-config-version.cmake COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES ${PROJECT_BINARY_DIR}/memreel-config-version.cmake DESTINATION share/cmake/memreel)
foreach(package memreel memreel-static)
    configure_file(cmake/${package}.pc.in ${package}.pc @ONLY)
    install(FILES ${PROJECT_BINARY_DIR}/${package}.pc DESTINATION share/pkgconfig)
endforeach()

# memreel_generate(KIND PATH) installs the output of `memreel generate KIND` as share/PATH.
function(memreel_generate kind path)
    set(file ${PROJECT_BINARY_DIR}/share/${path})
    cmake_path(GET file PARENT_PATH folder)
    file(MAKE_DIRECTORY ${folder})
    add_custom_command(OUTPUT ${file} COMMAND memreel generate ${kind} > ${file} DEPENDS memreel VERBATIM)
    add_custom_target(memreel_${kind} ALL DEPENDS ${file})
    cmake_path(GET path PARENT_PATH destination)
    install(FILES ${file} DESTINATION share/${destination})
endfunction()
memreel_generate(man man/man1/memreel.1)
memreel_generate(bash bash-completion/completions/memreel)
memreel_generate(zsh zsh/vendor-completions/_memreel)
