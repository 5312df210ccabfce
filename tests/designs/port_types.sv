// A combinational design with every supported kind of port. Its result is correct only if each
// macro, parameter and constant input (tie) of its bench file reaches it.
module port_types #(
  parameter type    key_t     = logic,
  parameter string  Style     = "",
  parameter longint WideValue = 0
) (
  input  logic [3:0]               a0, a1, a2,
  input  logic [3:0]               b[3],
  input  port_types_pkg::request_t request,
  input  key_t                     key,
  output logic [9:0]               result,
  output logic                     exact,
  output logic                     ignored
);
  import "DPI-C" function int hash_key(int key);

  logic [5:0] d;
  logic inexact, is_configured;

  tiny_dot dot (
    .a({a2, a1, a0}), .b({b[2], b[1], b[0]}), .c(request.addend),
    .nearest(request.rounding == port_types_pkg::Nearest), .d, .inexact
  );

`ifdef DISABLED_MACRO
  assign is_configured = 0;
`elsif ENABLED_MACRO
  assign is_configured = &request.boxed && hash_key(32'(key)) == `EXPECTED_HASH
                      && Style == "fused" && WideValue == 64'h1_0000_0000;
`endif
  assign result  = {2'b11, is_configured ? d : ~d, 2'b10};
  assign exact   = !inexact;
  assign ignored = a0[0];
endmodule
