from voxkin.cli import main

main()
