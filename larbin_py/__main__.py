from larbin_py.cli.main import main

main()
