// The enumeration and the packed struct that port_types.sv has on its ports.
package port_types_pkg;
  typedef enum logic [1:0] {Off, Truncate, Nearest} rounding_e;
  typedef struct packed {
    rounding_e  rounding;
    logic [5:0] addend;
    logic [2:0] boxed;  // Padding that must be all ones, as in NaN boxing.
  } request_t;
endpackage
