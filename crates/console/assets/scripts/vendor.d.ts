// What the scripts use of the libraries in ../vendor.

declare const Idiomorph: {
  morph(shown: Element, wanted: Element, options: object): void;
};

declare const Prism: {
  languages: Record<string, object | undefined>;
  highlight(text: string, grammar: object, language: string): string;
};
