"""systemd's varlink client, from a libsystemd that is newer than most distributions'."""

import ctypes
import json
import os
from ctypes import byref, c_char_p, c_uint, c_void_p
from pathlib import Path

from support.varlink import VarlinkError, qualified

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
LIBRARY = CACHE / "perfstatd-tools/libsystemd/lib/libsystemd.so.0"

libc = ctypes.CDLL(None)


def checked(result):
    if result < 0:
        raise OSError(-result, os.strerror(-result))


def take_string(pointer):
    text = pointer.value.decode()
    libc.free(pointer)
    return text


class SdVarlink:
    def __init__(self, path):
        self.library = ctypes.CDLL(str(LIBRARY))
        self.connection = c_void_p()
        checked(self.library.sd_varlink_connect_address(byref(self.connection), bytes(path)))

    def close(self):
        self.library.sd_varlink_close_unref(self.connection)

    def to_python(self, variant):
        if not variant:
            return {}
        text = c_char_p()
        checked(self.library.sd_json_variant_format(variant, 0, byref(text)))
        return json.loads(take_string(text))

    def invoke(self, function, method, parameters):
        variant, reply, error = c_void_p(), c_void_p(), c_char_p()
        checked(self.library.sd_json_parse(json.dumps(parameters).encode(), 0, byref(variant), None, None))
        result = function(self.connection, qualified(method).encode(), variant, byref(reply), byref(error))
        self.library.sd_json_variant_unref(variant)
        checked(result)
        if error.value:
            raise VarlinkError(error.value.decode(), self.to_python(reply))
        return self.to_python(reply)

    def call(self, method, **parameters):
        return self.invoke(self.library.sd_varlink_call, method, parameters)

    def collect(self, method, **parameters):
        """Call with `more`, and list all the replies."""
        return self.invoke(self.library.sd_varlink_collect, method, parameters)

    def parse_and_format(self, description):
        interface, line, column, text = c_void_p(), c_uint(), c_uint(), c_char_p()
        result = self.library.sd_varlink_idl_parse(description.encode(), byref(line), byref(column), byref(interface))
        assert result >= 0, f"{line.value}:{column.value}: {os.strerror(-result)}\n{description}"
        checked(self.library.sd_varlink_idl_format(interface, byref(text)))
        self.library.sd_varlink_interface_free(interface)
        return take_string(text)
