// The library under test, which this program does not link, and what its headers declare.
#pragma once

#include <string>
#include <vector>

#include "tensorbuf/tensorbuf.h"

// A typed pointer to one of the library's functions, for setting a test up.
#define API(name) (reinterpret_cast<decltype(&(name))>(::test::symbol(#name)))

namespace test {

struct Parameter {
  std::string type;
  std::string name;
};

struct Function {
  bool is_getter() const { return result != "TB_Status" && result != "void"; }

  std::string result;
  std::string name;
  std::vector<Parameter> parameters;
};

// Read from api/tensorbuf.json at build time.
const std::vector<Function>& functions();

// What dlopen gave for the copy that symbol() looks in. By default that is the built file.
extern void* loaded_library;
void load_library(const char* path);

// Allocates nothing once the library is loaded.
void* symbol(const char* name);

std::string message(TB_Status status);

// Throws the message of an error.
void ok(TB_Status status);

// Live handles, storages and bytes, as a text to compare.
std::string live();

std::string description_of(TB_Handle handle);

// The description and, of a tensor, the version and all the bytes of its storage.
std::string state_of(TB_Handle handle);

}  // namespace test
