// The two functions of Preact that the viewer uses.

export function h(type: string, props: object | null, ...children: unknown[]): object;
export function render(content: unknown, parent: Element): void;
