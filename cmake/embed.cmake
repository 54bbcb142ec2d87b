# cmake -DFOLDER=… -DOUTPUT=… -P embed.cmake: compiles the .sql files of a folder into the binary.
file(GLOB_RECURSE files RELATIVE ${FOLDER} ${FOLDER}/*.sql)
set(entries "")
foreach(file IN LISTS files)
  file(READ ${FOLDER}/${file} text)
  string(APPEND entries "    {\"${file}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"store/sql_files.hpp\"

std::span<const redoubt::store::SqlFile> redoubt::store::sql_files() {
  static constexpr SqlFile files[] = {
${entries}  };
  return files;
}
")
