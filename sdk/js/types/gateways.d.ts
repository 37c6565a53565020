export class Gateways {
    /**
     * @param {Transport[]} transports
     * @param {(address: Packet) => WebAccess} findAccess
     * @param {(address: Packet, packet: Packet) => void} receive
     */
    constructor(transports: Transport[], findAccess: (address: Packet) => WebAccess, receive: (address: Packet, packet: Packet) => void);
    /** What brought the last packet. @type {Transport | null} */
    transport: Transport | null;
    /** Why the last connection could not be opened. */
    failure: string;
    /** @param {Packet} address A `ThrongAddress`. @param {Packet} packet */
    send(address: Packet, packet: Packet): void;
    /** Starts afresh, as from a new port. Connections that are still being opened go on. */
    reset(): void;
    close(): void;
    #private;
}
export type Transport = "webtransport" | "websocket";
export type Packet = Uint8Array<ArrayBuffer>;
export type WebAccess = {
    webTransportUrl: string;
    webSocketUrl: string;
    certificateHashes: Packet[];
};
export type Connection = {
    transport: Transport;
    send: (packet: Packet) => void;
    closed: Promise<unknown>;
};
export type Connect = (access: WebAccess, receive: (packet: Packet) => void, signal: AbortSignal) => Promise<Connection>;
