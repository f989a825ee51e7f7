/* The administrator's files. They are read into one bundle of bytes, which the opener can pass on and the daemon keeps
 * for changes that must not read them again. */
#pragma once

#include "common/buffer.h"
#include "settings/document.h"
#include "settings/paths.h"

/* A file that cannot be read is bundled as such. */
int sources_bundle(const Paths *paths, Buffer *bundle);
int sources_unbundle(const Buffer *bundle, Document *document);
