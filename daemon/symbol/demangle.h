#pragma once

/* A printable copy of a symbol's name: for C++ and Rust as in the source, without parameters or a hash. */
char *demangle(const char *name);
