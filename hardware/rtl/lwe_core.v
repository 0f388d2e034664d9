// The logic of the LWE cipher of Yao et al., "A Sub-0.5V Lattice-Based Public-Key Encryption
// Scheme for RFID Platforms in 130nm CMOS". ../README.md describes the ports.
//
// In step s, lane k works on column s * ADDERS + k of the ciphertext (u, c).
module lwe_core #(
    parameter integer N = 152,
    parameter integer M = 1005,
    parameter integer L = 12,
    parameter integer T = 16,
    parameter integer R = 2,
    parameter integer Q = 8219,
    parameter integer ADDERS = 1,
    parameter integer PROTOCOL = 1,
    // The rest follow from those.
    parameter integer W = $clog2(Q),
    parameter integer STEPS = (N + L + ADDERS - 1) / ADDERS,
    parameter integer STEP_BITS = $clog2(STEPS > 40 ? STEPS : 40),
    parameter integer ROW_BITS = $clog2(M),
    parameter integer BANK_BITS = $clog2(L + 1),
    parameter integer DRAW_BITS = $clog2(R + 1),
    parameter integer STORED_BITS = PROTOCOL == 1 ? $clog2(T) : W
) (
    input  wire                          clock,
    input  wire                          reset,
    input  wire                          start,
    output wire                          busy,
    // A number from -R to R, held until random_next.
    input  wire                          random_valid,
    input  wire                          random_negative,
    input  wire [         DRAW_BITS-1:0] random_magnitude,
    output wire                          random_next,
    // The address of the accumulators and of the tag's own memory.
    output wire [         STEP_BITS-1:0] step,
    // Protocol 1: the letter, in the columns of c. Protocol 2: the stored ciphertext's word.
    input  wire [ADDERS*STORED_BITS-1:0] stored,
    // Bank 0 is the first column of A, and bank 1 + k is column k of P.
    output wire [   ADDERS*ROW_BITS-1:0] rom_row,
    output wire [  ADDERS*BANK_BITS-1:0] rom_bank,
    input  wire [          ADDERS*W-1:0] rom_word,
    input  wire [          ADDERS*W-1:0] ram_read,
    output wire [          ADDERS*W-1:0] ram_write,
    output wire                          ram_enable
);
  localparam integer FIRST_BANK = N - 1;

  wire loading;
  wire [ROW_BITS-1:0] row;

  lwe_controller #(
      .ROWS(M), .STEPS(STEPS), .WAIT(40),
      .ROW_BITS(ROW_BITS), .STEP_BITS(STEP_BITS), .DRAW_BITS(DRAW_BITS)
  ) controller (
      .clock(clock), .reset(reset), .start(start), .busy(busy),
      .random_valid(random_valid), .random_magnitude(random_magnitude), .random_next(random_next),
      .loading(loading), .row(row), .step(step), .write(ram_enable)
  );

  genvar lane, letter;
  generate
    for (lane = 0; lane < ADDERS; lane = lane + 1) begin : lanes
      wire [31:0] column = step * ADDERS + lane;
      wire in_u = column < N;

      // A[row][column] is word (row - column) mod M of bank 0.
      wire [ROW_BITS-1:0] rotation = in_u ? column[ROW_BITS-1:0] : 0;
      wire [ROW_BITS:0] rotated = {1'b0, row} - {1'b0, rotation};
      assign rom_row[lane*ROW_BITS+:ROW_BITS] =
          rotated[ROW_BITS-1:0] + (rotated[ROW_BITS] ? M[ROW_BITS-1:0] : 0);
      assign rom_bank[lane*BANK_BITS+:BANK_BITS] =
          in_u ? 0 : column[BANK_BITS-1:0] - FIRST_BANK[BANK_BITS-1:0];

      wire [STORED_BITS-1:0] own = stored[lane*STORED_BITS+:STORED_BITS];
      wire [W-1:0] first, sum;
      if (PROTOCOL == 1) begin : encode
        wire [W-1:0] shifts[0:T-1];
        for (letter = 0; letter < T; letter = letter + 1) begin : letters
          localparam [63:0] SHIFT = (64'd2 * letter * Q + 64'd1 * T) / (64'd2 * T);
          assign shifts[letter] = SHIFT[W-1:0];
        end
        assign first = in_u ? 0 : shifts[own];
      end else begin : copy
        assign first = own;
      end

      mod_adder #(.Q(Q)) adder (
          .left(ram_read[lane*W+:W]), .right(rom_word[lane*W+:W]),
          .subtract(random_negative), .result(sum)
      );
      assign ram_write[lane*W+:W] = loading ? first : sum;
    end
  endgenerate
endmodule
