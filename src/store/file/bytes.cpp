#include "store/file/bytes.hpp"

#include "base/error.hpp"

namespace memreel::store {

void ByteReader::malformed() { throw Error("its contents are malformed"); }

}  // namespace memreel::store
