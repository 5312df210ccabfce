// A self-checking testbench for any simulator. With Icarus Verilog:
//
//   dotcheck vectors v100-fp16-fp32 --format readmemh --out vectors.hex
//   iverilog -g2012 -o testbench testbench.sv my_dot.sv && vvp testbench
module testbench;
  localparam int Vectors = 1000;

  // Each word is {d, c, b, a}. The comment on the first line of vectors.hex gives this layout.
  logic [191:0] vectors[0:Vectors-1];
  logic clk = 0;
  logic rst_n = 0;
  int sent_count = 0;
  int checked_count = 0;

  wire [191:0] stimulus = vectors[sent_count];
  wire [191:0] expected = vectors[checked_count];
  wire in_valid = rst_n && sent_count < Vectors;
  wire in_ready, out_valid;
  wire [31:0] result;

  my_dot dut (
      .clk, .rst_n, .in_valid, .in_ready, .out_valid, .result,
      .out_ready(1'b1),
      .op_a(stimulus[63:0]),
      .op_b(stimulus[127:64]),
      .op_c(stimulus[159:128])
  );

  always #5 clk = !clk;

  always @(posedge clk) begin
    rst_n <= 1;
    if (in_valid && in_ready) sent_count <= sent_count + 1;
    if (rst_n && out_valid) begin
      // A comparison with != would accept X, which is what the missing rows of a short file contain.
      if ((result == expected[191:160]) !== 1'b1)
        $fatal(1, "vector %0d: got %h, expected %h", checked_count, result, expected[191:160]);
      checked_count <= checked_count + 1;
    end
  end

  initial begin
    $readmemh("vectors.hex", vectors);
    repeat (Vectors + 20) @(posedge clk);
    if (checked_count != Vectors) $fatal(1, "received %0d of %0d results", checked_count, Vectors);
    $display("PASS: %0d vectors", checked_count);
    $finish;
  end
endmodule
