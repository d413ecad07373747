// The worker protocol of docs/protocol.md, answered with the page's own WebNN.

/* exported ProtocolWorker */

"use strict";

// TypeScript's library has neither WebNN nor the base64 methods.
/** @type {any} */
const platform = globalThis;

/** An exception of WebNN's. Any other is this script's, and must not pass for a rejection. */
class Refusal extends Error {
  constructor(kind, message) {
    super(message);
    this.kind = kind;
  }
}

function ask(webnnCall) {
  const refuse = (error) => {
    throw new Refusal(error.name, error.message);
  };
  try {
    const result = webnnCall();
    return result instanceof Promise ? result.catch(refuse) : result;
  } catch (error) {
    return refuse(error);
  }
}

// The protocol gives a four-bit element a whole byte. WebNN packs two in one, the first below.

const isFourBit = (dataType) => dataType === "int4" || dataType === "uint4";

function pack(bytes, { dataType }) {
  if (!isFourBit(dataType)) return bytes;
  return new Uint8Array(Math.ceil(bytes.length / 2)).map(
    (_, i) => (bytes[2 * i] & 15) | (bytes[2 * i + 1] << 4),
  );
}

function unpack(bytes, { dataType, shape }) {
  if (!isFourBit(dataType)) return bytes;
  const sign = dataType === "int4" ? 8 : 0;
  return new Uint8Array(shape.reduce((a, b) => a * b, 1)).map(
    (_, i) => (((bytes[i >> 1] >> (4 * (i & 1))) & 15) ^ sign) - sign,
  );
}

const mapValues = (object, convert) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, convert(value, key)]));

class ProtocolWorker {
  #settings;
  #context;
  #lost;
  #objects = new Map();
  /** @type {Promise<unknown>} */
  #queue = Promise.resolve();
  #outgoing = new Uint8Array();
  #unfinished; // The handle of an output of the last dispatch, until there is a read.

  constructor(settings) {
    this.#settings = settings;
  }

  /** Gives a piece of the last reply's payload. */
  nextPiece() {
    const piece = this.#outgoing.subarray(0, this.#settings.pieceBytes);
    this.#outgoing = this.#outgoing.subarray(piece.length);
    return piece.length === 0 ? "" : platform.Uint8Array.prototype.toBase64.call(piece);
  }

  /** The request's payload is in `base64` or in `file`. */
  serve(header, payload) {
    return (this.#queue = this.#queue.then(() => this.#answer(JSON.parse(header), payload)));
  }

  async #answer(request, { base64, file }) {
    let reply;
    try {
      const payload = file
        ? new Uint8Array(await (await fetch(file)).arrayBuffer())
        : platform.Uint8Array.fromBase64(base64);
      reply = await this[request.call](request, payload);
    } catch (error) {
      reply = { error: { kind: error.kind ?? "UnknownError", message: error.message } };
      // If the context was lost, its promise resolves just after the others are rejected.
      await new Promise((resolve) => setTimeout(resolve));
    }
    if (this.#lost !== undefined) return { lost: this.#lost };
    return { header: JSON.stringify({ id: request.id, ...reply }), piece: this.nextPiece() };
  }

  /** Makes the builder calls of a graph, and gives its outputs. */
  #assemble(builder, graph, constants) {
    const operands = new Map();
    for (const [name, { descriptor, constant, data }] of Object.entries(graph.inputs)) {
      const bytes =
        constant &&
        data &&
        pack(constants.slice(data.offset, data.offset + data.bytes), descriptor);
      operands.set(
        name,
        ask(() => (bytes ? builder.constant(descriptor, bytes) : builder.input(name, descriptor))),
      );
    }
    const resolve = (name) =>
      Array.isArray(name) ? name.map(resolve) : (operands.get(name) ?? name);
    for (const call of graph.operators) {
      if (!builder[call.name]) throw new Refusal("NotSupportedError", `no ${call.name}()`);
      const kinds = this.#settings.argumentKinds[call.name];
      const given = call.arguments.flatMap(Object.entries);
      const isWide = resolve(given[0][1])?.dataType?.endsWith("int64");
      const convert = (value, key) => {
        if (key === "options" && value) return mapValues(value, convert);
        if (kinds[key] === "operand") return resolve(value) ?? undefined;
        if (kinds[key] === "MLNumber" && isWide && /^-?\d+$/.test(value)) return BigInt(value);
        return value ?? undefined;
      };
      const values = given.map(([key, value]) => convert(value, key));
      const results = [ask(() => builder[call.name](...values))].flat();
      [call.outputs].flat().forEach((name, i) => operands.set(name, results[i]));
    }
    return mapValues(graph.expectedOutputs, ({ operand }, name) => operands.get(operand ?? name));
  }

  #devicesOf(graph) {
    return (graph.devices ?? []).map((kind) => ({ kind, name: "" }));
  }

  // The calls.

  async hello() {
    const { product, device } = this.#settings;
    try {
      if (!platform.navigator.ml) throw new Error("there is no navigator.ml");
      this.#context = await platform.navigator.ml.createContext({
        accelerated: device !== "cpu",
        deviceType: device, // Chromium's own member, which the specification has dropped.
      });
    } catch (error) {
      throw new Refusal(
        "NotSupportedError",
        `${product} has no WebNN on the ${device} (${error.message}). Some builds leave WebNN ` +
          "out, as Debian's chromium does; use Google Chrome or Microsoft Edge",
      );
    }
    this.#context.lost.then(({ message }) => (this.#lost = message));
    // Only a compiled graph says which device the context really has.
    const builder = new platform.MLGraphBuilder(this.#context);
    const y = builder.relu(builder.input("x", { dataType: "float32", shape: [1] }));
    return {
      protocol: 1,
      name: "chromium",
      version: product,
      engine: "Chromium",
      devices: await builder.build({ y }).then(this.#devicesOf, () => []),
      validates: true,
      limits: this.#context.opSupportLimits(),
    };
  }

  async validate({ graph }) {
    const builder = new platform.MLGraphBuilder(this.#context);
    const outputs = this.#assemble(builder, graph);
    // build() has rules of its own, on which operands may be outputs. It also compiles, which a
    // huge graph might not survive, so it is called only where those rules come into play.
    const computed = new Set(graph.operators.flatMap((call) => call.outputs));
    const wanted = Object.entries(graph.expectedOutputs);
    const isOrdinary = ([name, { operand }]) => name && computed.has(operand ?? name);
    if (wanted.length === 0 || !wanted.every(isOrdinary)) await ask(() => builder.build(outputs));
    return { outputs: mapValues(outputs, ({ dataType, shape }) => ({ dataType, shape })) };
  }

  async compile({ handle, graph }, constants) {
    const builder = new platform.MLGraphBuilder(this.#context);
    const outputs = this.#assemble(builder, graph, constants);
    // A wrong shape would otherwise show only as a puzzling error from dispatch().
    for (const [name, { dataType, shape }] of Object.entries(outputs)) {
      const { descriptor } = graph.expectedOutputs[name];
      const found = `${dataType}[${shape}]`;
      const right = `${descriptor.dataType}[${descriptor.shape}]`;
      if (found !== right) {
        throw new Refusal("OperationError", `output '${name}' is ${found}, and must be ${right}`);
      }
    }
    const compiled = await ask(() => builder.build(outputs));
    this.#objects.set(handle, compiled);
    return { devices: this.#devicesOf(compiled) };
  }

  async allocate({ handle, descriptor }) {
    const usage = { ...descriptor, readable: true, writable: true };
    this.#objects.set(handle, await ask(() => this.#context.createTensor(usage)));
  }

  write({ handle }, bytes) {
    const tensor = this.#objects.get(handle);
    ask(() => this.#context.writeTensor(tensor, pack(bytes, tensor)));
  }

  dispatch({ handle, inputs, outputs }) {
    const bind = (handles) => mapValues(handles, (item) => this.#objects.get(item));
    ask(() => this.#context.dispatch(this.#objects.get(handle), bind(inputs), bind(outputs)));
    this.#unfinished = Object.values(outputs)[0];
  }

  async read({ handle }) {
    const tensor = this.#objects.get(handle);
    this.#unfinished = undefined;
    const buffer = await ask(() => this.#context.readTensor(tensor));
    this.#outgoing = unpack(new Uint8Array(buffer), tensor);
    return { bytes: this.#outgoing.length };
  }

  release({ handle }) {
    this.#objects.get(handle)?.destroy();
    this.#objects.delete(handle);
  }

  /** A read is WebNN's only sign that a dispatch has ended. */
  async finish() {
    const tensor = this.#objects.get(this.#unfinished);
    this.#unfinished = undefined;
    if (tensor) await ask(() => this.#context.readTensor(tensor));
  }
}
