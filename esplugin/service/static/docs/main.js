// Starts Swagger UI. The content security policy forbids an inline script.

// The page is read-only: a request from it could change a bid or log a decision.
SwaggerUIBundle({ url: "openapi.json", dom_id: "#swagger-ui", supportedSubmitMethods: [], validatorUrl: null });
