from jccopt.cli import main

main()
