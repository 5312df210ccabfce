// Lets data_flow.cpp pass a value through another source file and another language.

REAL pass_through_c_file(REAL value) { return value; }
