// What a getter costs with no checks at all.
void* plain_getter(void* const* object) { return *object; }
