/* The files of the web page. They hold no data, and so need no token. */
#pragma once

#include "http/reply.h"

typedef struct PageFile PageFile;

/* NULL if the path is none of them. */
const PageFile *page_find(const char *path);
enum MHD_Result page_serve(const PageFile *file, struct MHD_Connection *connection);
