// The requests of "Try it out" go to where this page came from, which may lie under a proxy's prefix.
const place = document.getElementById("reference");
const address = new URL(place.dataset.document, location.href);
const spec = await (await fetch(address)).json();
spec.servers = [{ url: new URL(".", address).href.replace(/\/$/, "") }];
SwaggerUIBundle({ spec, domNode: place, deepLinking: true, validatorUrl: null });
