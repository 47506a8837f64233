from etltui.cli.main import main

main()
