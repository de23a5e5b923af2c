# What `cmake --install` copies, and the Debian package that CPack makes of it.

install(TARGETS tazuna DESTINATION bin)
install(FILES packaging/tazuna.service DESTINATION lib/systemd/system)
install(FILES tazuna.schema.json packaging/tazuna.yaml packaging/tazuna.env packaging/alerts.yaml
  DESTINATION share/tazuna)
install(PROGRAMS packaging/prepare-service DESTINATION share/tazuna)
file(GLOB readmes README*.md)
install(FILES ${readmes} tazuna.example.yaml DESTINATION share/doc/tazuna)
install(DIRECTORY docs DESTINATION share/doc/tazuna)
install(FILES LICENSE DESTINATION share/doc/tazuna RENAME copyright)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Tazuna authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "gateway to a team's self-hosted reasoning models")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "Stands in front of vLLM, llama.cpp, Ollama or any OpenAI-compatible engine.
It knows who is asking, and decides how much the model may think.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# For https engines, and prepare-service's useradd.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "ca-certificates, passwd")
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA packaging/deb/*)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
