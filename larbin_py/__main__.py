from larbin_py.cli.start import main

main()
