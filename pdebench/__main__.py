from pdebench.cli import main

main()
