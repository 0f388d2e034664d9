// Ring-LWE encryption in Z_1024[x]/(x^512 + 1), in 328,320 cycles whatever the data.
// ../README.md describes the ports.
//
// Accumulators 0 to 511 end as u = a r + e1. The other 128 end as b r + e2 + 512 * message, of
// which the tag sends only the top four bits.
module ring_core (
    input  wire       clock,
    input  wire       reset,
    input  wire       start,
    output wire       busy,
    // Four uniform bits, held until random_next: 640 times for e1 and e2, then 512 times for r.
    input  wire       random_valid,
    input  wire [3:0] random_bits,
    output wire       random_next,
    // The address of the accumulators. Its low seven bits also choose message_bit.
    output wire [9:0] step,
    input  wire       message_bit,
    // a, then b.
    output wire [9:0] rom_address,
    input  wire [9:0] rom_word,
    input  wire [9:0] ram_read,
    output wire [9:0] ram_write,
    output wire       ram_enable
);
  wire loading;
  wire [8:0] row;

  ring_controller controller (
      .clock(clock), .reset(reset), .start(start), .busy(busy),
      .random_valid(random_valid), .random_next(random_next),
      .loading(loading), .row(row), .step(step), .write(ram_enable)
  );

  // Centred binomial, from -2 to 2.
  wire [2:0] noise = {2'd0, random_bits[0]} + {2'd0, random_bits[1]}
                   - {2'd0, random_bits[2]} - {2'd0, random_bits[3]};

  // x^512 = -1, so a coefficient that wraps round changes its sign.
  wire [9:0] rotated = {1'b0, step[8:0]} - {1'b0, row};
  assign rom_address = {step[9], rotated[8:0]};

  wire [9:0] sum;
  ring_adder adder (
      .left(ram_read), .right(rom_word), .times({noise[1] && !noise[0], noise[0]}),
      .subtract(noise[2] ^ rotated[9]), .result(sum)
  );

  wire [9:0] first = {noise[2] ^ (step[9] && message_bit), {7{noise[2]}}, noise[1:0]};
  assign ram_write = loading ? first : sum;
endmodule
