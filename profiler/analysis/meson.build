analysis = declare_dependency(dependencies: formats)
