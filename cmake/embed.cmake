# cmake -DFOLDER=… -DNAME=… -P embed.cmake: writes NAME.cpp, whose NAME() gives a folder's text files.
file(GLOB_RECURSE files RELATIVE ${FOLDER} ${FOLDER}/*)
set(entries "")
foreach(file IN LISTS files)
  file(READ ${FOLDER}/${file} text)
  string(APPEND entries "    {\"${file}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(WRITE ${NAME}.cpp "#include \"core/embedded.hpp\"
std::span<const redoubt::EmbeddedFile> redoubt::${NAME}() {
  static constexpr EmbeddedFile files[] = {
${entries}  };
  return files;
}
")
