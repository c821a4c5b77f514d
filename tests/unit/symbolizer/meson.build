executable('name_addresses', 'name_addresses.cpp', dependencies: binaries)
