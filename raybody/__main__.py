from raybody.cli.main import main

main()
