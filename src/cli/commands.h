/* The commands. Each gets its own name as argv[0], and returns the exit status. */
#pragma once

/* Beside EXIT_SUCCESS, and EXIT_FAILURE for a failure at run time: bad usage or a bad file. */
enum { EXIT_USAGE = 2 };

int command_run(int argc, char **argv);
int command_check(int argc, char **argv);
int command_replay(int argc, char **argv);
int command_tune(int argc, char **argv);
int command_why(int argc, char **argv);
int command_top(int argc, char **argv);
int command_key(int argc, char **argv);
int command_overload(int argc, char **argv);
int command_ban(int argc, char **argv);
int command_reload(int argc, char **argv);
int command_api_key(int argc, char **argv);
