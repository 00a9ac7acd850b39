"""`regrad run`: an old program, unedited, in the surroundings that it was written for.

`program` finds the program's files and their `era`. `loading` compiles them through `rewrite`,
which routes imports to `views` and some operations to `hooks`. Both follow the table in `rules`,
which `regrad check` reads too, and whose stand-ins are in `old`.
"""
