//! The rules of the registry: no sockets, no disk, and time passed in.
