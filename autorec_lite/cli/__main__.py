from autorec_lite.cli import main

main()
