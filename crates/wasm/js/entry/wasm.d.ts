declare module "tokenweir.wasm" {
  const bytes: Uint8Array<ArrayBuffer>;
  export default bytes;
}
