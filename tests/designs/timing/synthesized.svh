`define SYNTHESIZED "None"
