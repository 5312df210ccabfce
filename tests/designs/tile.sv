// A tile that computes D = A * B + C for two rows and three columns.
module tile (
  input  logic [1:0][11:0] rows,
  input  logic [2:0][11:0] columns,
  input  logic [5:0]       c[2][3],
  output logic [5:0]       d[2][3]
);
  for (genvar row = 0; row < 2; row++) begin : g_row
    for (genvar col = 0; col < 3; col++) begin : g_col
      tiny_dot dot (
        .a(rows[row]), .b(columns[col]), .c(c[row][col]), .nearest(1'b0), .d(d[row][col]),
        .inexact()
      );
    end
  end
endmodule
