// Selects the bug at run time from the environment variable SEEDED_BUG, so that one build can test
// every bug.
package chosen_pkg;
  import bug_pkg::*;

  import "DPI-C" function string get_seeded_bug_name();

  function automatic bug_e parse_bug_name(string name);
    bug_e bug = None;
    repeat (bug.num()) begin
      if (bug.name() == name) return bug;
      bug = bug.next();
    end
    $fatal(1, "there is no bug %s", name);
    return None;
  endfunction

  bug_e chosen = parse_bug_name(get_seeded_bug_name());

endpackage
