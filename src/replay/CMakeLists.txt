headgate_module(replay USES pipeline PACKAGES zlib jansson)
target_link_libraries(headgate_replay PUBLIC m)

# The report's style sheet becomes a list of bytes, for an array's initialiser.
set(style_sheet ${PROJECT_SOURCE_DIR}/web/report/style.css)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${style_sheet})
file(READ ${style_sheet} style_bytes HEX)
string(REGEX REPLACE "(..)" "0x\\1," style_bytes ${style_bytes})
file(CONFIGURE OUTPUT report_style.inc CONTENT "${style_bytes}\n")
target_include_directories(headgate_replay PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
