// Every C++ file starts with this. Apple's C++ library brings these headers in with most others,
// and programs written there rely on that without knowing.
#ifdef __cplusplus
#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#endif
