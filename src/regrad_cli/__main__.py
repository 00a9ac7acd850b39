from regrad_cli import main

main()
