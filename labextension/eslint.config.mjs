// Lint rules: the type-aware recommended set, React's rules of hooks, and the project's own.
import js from '@eslint/js';
import hooks from 'eslint-plugin-react-hooks';
import { defineConfig } from 'eslint/config';
import ts from 'typescript-eslint';

const MARKUP = {
  selector: '[name=/^(dangerouslySetInnerHTML|innerHTML|outerHTML|insertAdjacentHTML)$/]',
  message: 'Text from people, files and agents must stay text. Build elements instead.'
};
const REQUESTS = {
  selector:
    'CallExpression:matches([callee.property.name=/^(json|makeRequest)$/], [callee.name=fetch])',
  message: 'Use client/api.ts, which checks the call and its reply against openapi.yaml.'
};

export default defineConfig(
  { ignores: ['lib', 'src/client/openapi.d.ts'] },
  {
    files: ['src/**/*.{ts,tsx}'],
    extends: [js.configs.recommended, ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    plugins: { 'react-hooks': hooks },
    rules: {
      'react-hooks/rules-of-hooks': 'error',
      'react-hooks/exhaustive-deps': 'error',
      'no-restricted-globals': [
        'error',
        ...['localStorage', 'sessionStorage'].map(name => ({
          name,
          message: 'Use common/stored.ts, which has a format and survives a refusal.'
        }))
      ],
      'no-restricted-syntax': ['error', MARKUP, REQUESTS]
    }
  },
  {
    files: ['src/client/api.ts'],
    rules: { 'no-restricted-syntax': ['error', MARKUP] }
  }
);
