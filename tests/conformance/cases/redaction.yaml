- defaults: { call: redact, env: { T_TOKEN: Zr8Kq2Lm9Xw4Tb7Yc1VdHs5N } }

- name: a secret cut across chunks
  chunks: ["a Zr8Kq2", "Lm9Xw4Tb7Y", "c1VdHs5N b"]
  result: "a [redacted:T_TOKEN] b"

- name: text without a secret is unchanged
  chunks: ["Zr8Kq2 é\r\n\e[31mred\e[0m xZr8Kq2Lm9Xw4Tb7!\n"]
  result: "Zr8Kq2 é\r\n\e[31mred\e[0m xZr8Kq2Lm9Xw4Tb7!\n"

- name: base64 at each alignment, and hex in either case
  chunks:
    - "WnI4S3EyTG05WHc0VGI3WWMxVmRIczVO eFpyOEtxMkxtOVh3NFRiN1ljMVZkSHM1Tg== eHhacjhLcTJMbTlYdzRUYjdZYzFWZEhzNU4= "
    - "5a72384b71324c6d39587734546237596331566448 5A72384B71324C6D39587734546237596331566448"
  result: "[redacted:T_TOKEN] eF[redacted:T_TOKEN] eHh[redacted:T_TOKEN] [redacted:T_TOKEN] [redacted:T_TOKEN]"

- name: escaped for a URL, a form, JSON once and twice, XML, a shell and Python
  env: { P_PASSWORD: "a&b \"c'/é9" }
  chunks:
    - |
      a%26b%20%22c%27%2F%C3%A99 a%26b+%22c%27%2F%C3%A99 a%26b%20%22c'%2F%C3%A99
      a&b \"c'/é9 a&b \"c'/\u00e99 a&b \\\"c'/é9 a\u0026b \"c'/é9
      a&amp;b &quot;c&apos;/é9 a&b "c'\''/é9 a&b "c\'/é9
  result: |
    [redacted:P_PASSWORD] [redacted:P_PASSWORD] [redacted:P_PASSWORD]
    [redacted:P_PASSWORD] [redacted:P_PASSWORD] [redacted:P_PASSWORD] [redacted:P_PASSWORD]
    [redacted:P_PASSWORD] [redacted:P_PASSWORD] [redacted:P_PASSWORD]

- name: colour codes inside a secret are kept, and the secret is not
  chunks: ["Zr8K\e[01;31m\e[Kq2Lm\e[m\e[K9Xw4Tb7Yc1VdHs5N."]
  result: "[redacted:T_TOKEN]\e[01;31m\e[K\e[m\e[K."

- name: a run of 16 characters
  chunks: ["key …Kq2Lm9Xw4Tb7Yc1V… ends"]
  result: "key …[redacted:T_TOKEN]… ends"

- name: a long tail is masked at the break, and so is what follows
  chunks: ["Zr8Kq2Lm9Xw4Tb7Yc1VdHs\n  5N.\n"]
  result: "[redacted:T_TOKEN]\n  [redacted:T_TOKEN].\n"

- name: a short tail shows, and what follows does not
  chunks: ["Zr8Kq2L\r\nm9Xw4Tb7Yc1VdHs5N"]
  result: "Zr8Kq2L\r\n[redacted:T_TOKEN]"

- name: a pause releases a short tail and remembers it
  chunks: ["Zr8K", null, "q2Lm9Xw4", null, "Tb7Yc1VdHs5N!"]
  result: "Zr8K[redacted:T_TOKEN]!"

- name: a pause releases the start of a password, and its end is still masked
  env: { DB_PASSWORD: hunter22 }
  chunks: [hun, null, ter, null, "22 hunt", null, ing]
  result: "hunter[redacted:DB_PASSWORD] hunting"

- name: a tail that equals its head, at the very end
  env: { K_TOKEN: k3Vq81zzTm04Wk3 }
  chunks: [k3, k3Vq81zzTm04Wk3]
  result: "k3[redacted:K_TOKEN]"

- name: overlapping secrets merge, and neighbours do not
  env: { A_TOKEN: Zr8Kq2Lm9Xw4, B_TOKEN: 9Xw4Tb7Yc1Vd }
  chunks: ["Zr8Kq2Lm9Xw4Tb7Yc1Vd Zr8Kq2Lm9Xw49Xw4Tb7Yc1Vd"]
  result: "[redacted:A_TOKEN] [redacted:A_TOKEN][redacted:B_TOKEN]"

- name: secrets that share a long start keep their own names
  env: { A_TOKEN: made-up-value-of-this-test-1, B_TOKEN: made-up-value-of-this-test-2 }
  chunks: ["made-up-value-of-this-test-2 made-up-value-of-this-test-1"]
  result: "[redacted:B_TOKEN] [redacted:A_TOKEN]"

- name: an issuer's prefix is masked with its token and readable without
  env: { A_KEY: fk-vendor-live-api03-Zr8Kq2Lm9Xw4Tb7Yc1Vd }
  chunks: ["fk-vendor-live-api03-Zr8Kq2Lm9Xw4Tb7Yc1Vd, keys start with fk-vendor-live-api03-\n"]
  result: "[redacted:A_KEY], keys start with fk-vendor-live-api03-\n"

- name: only the credential field of a JSON secret
  env: { DB: '{"password":"tundra-7741-xq","host":"db.test"}' }
  chunks: ["tundra-7741-xq\nif {} db.test\n"]
  result: "[redacted:DB]\nif {} db.test\n"

- name: only the token of a webhook's URL
  env: { HOOK: "https://hooks.chat.test/services/T01/Zr8Kq2Lm9Xw4Tb7Yc1VdHs5N" }
  chunks: ["POST https://hooks.chat.test/services/T01/Zr8Kq2Lm9Xw4Tb7Yc1VdHs5N"]
  result: "POST https://hooks.chat.test/services/T01/[redacted:HOOK]"

- name: a key unquoted, with CRLF, by the line and inside JSON
  env: { PEM: "-----BEGIN PRIVATE KEY-----\nbWFkZS11cC1rZXktbWF0ZXJpYWwtUTd3OVp4MkxtNE5w\nOFJ0NlZ5\n-----END PRIVATE KEY-----" }
  chunks:
    - "-----BEGIN PRIVATE KEY----- bWFkZS11cC1rZXktbWF0ZXJpYWwtUTd3OVp4MkxtNE5w OFJ0NlZ5 -----END PRIVATE KEY-----\n"
    - "bWFkZS11cC1rZXktbWF0ZXJpYWwtUTd3OVp4MkxtNE5w\r\nOFJ0NlZ5\r\n"
    - "last=OFJ0NlZ5.\n"
    - '"-----BEGIN PRIVATE KEY-----\nbWFkZS11cC1rZXktbWF0ZXJpYWwtUTd3OVp4MkxtNE5w\nOFJ0NlZ5\n-----END"'
  result: "-----BEGIN PRIVATE KEY----- [redacted:PEM] -----END PRIVATE KEY-----\n[redacted:PEM]\r\n[redacted:PEM]\r\nlast=[redacted:PEM].\n\"-----BEGIN PRIVATE KEY-----\\n[redacted:PEM]\\n-----END\""

- name: a weak secret is masked after its name and in a URL, and nowhere else
  env: { POSTGRES_PASSWORD: firebird }
  chunks: ['image: firebird:16 POSTGRES_PASSWORD=firebird "POSTGRES_PASSWORD": "firebird" firebird://firebird:firebird@db']
  result: 'image: firebird:16 POSTGRES_PASSWORD=[redacted:POSTGRES_PASSWORD] "POSTGRES_PASSWORD": "[redacted:POSTGRES_PASSWORD]" firebird://firebird:[redacted:POSTGRES_PASSWORD]@db'

- name: a weak secret that the policy declares is masked everywhere
  policy: 'env.secret = ["WORD"]'
  env: { WORD: user }
  chunks: [user-facing]
  result: "[redacted:WORD]-facing"

- name: a stock word that a password starts with may end a line
  env: { DB_PASSWORD: password123 }
  chunks: ["Enter password\npassword123\n"]
  result: "Enter password\n[redacted:DB_PASSWORD]\n"

- name: assignments are left alone by default
  chunks: ["X_TOKEN=Hs5Ne3Pa6UqT41mm\n"]
  result: "X_TOKEN=Hs5Ne3Pa6UqT41mm\n"

- name: on request, assignments are masked though their value was never known
  assignments: true
  chunks: ["X_TO", "KEN=Hs5Ne3", "Pa6UqT41mm {\"api_key\": \"tundra-7741-xq\"} Authorization: Bearer Hs5Ne3Pa6UqT41mm T_TOKEN=Zr8Kq2Lm9Xw4Tb7Yc1VdHs5N"]
  result: 'X_TOKEN=[redacted:X_TOKEN] {"api_key": "[redacted:api_key]"} Authorization: Bearer [redacted:Authorization] T_TOKEN=[redacted:T_TOKEN]'

- name: source code is no assignment of a credential
  assignments: true
  chunks: [&code "const token = getToken2(user); password: string; API_KEY=$API_KEY TOKEN_FILE=/run/token MAX_TOKENS=100000000 key = self.api_key\n"]
  result: *code

- name: each credential of a compound value is masked by itself
  env:
    API_KEYS: k1a9x8c7v6b5,z9y8x7w6v5u4
    BASIC_AUTH: admin:Tr0ub4dor93x
    DOCKER: '{"auths": {"r.test": {"auth": "dTp0dW5kcmEtNzc0MS14cQ=="}}}'
  chunks: ["z9y8x7w6v5u4 Tr0ub4dor93x tundra-7741-xq admin."]
  result: "[redacted:API_KEYS] [redacted:BASIC_AUTH] [redacted:DOCKER] admin."

- name: on request, a URL's password is masked too, and a sample is not
  assignments: true
  chunks: ["postgres:/", "/app:Mn38xK", "q02Lzp@db https://host:8443/a x://user:password@h API_KEY=your-api-key-here"]
  result: "postgres://app:[redacted:URL_PASSWORD]@db https://host:8443/a x://user:password@h API_KEY=your-api-key-here"

- name: in binary output a mask keeps the length, with the fullest marker that fits
  env: { T_TOKEN: Zr8Kq2Lm9Xw4Tb7Yc1VdHs5N, A_PASSWORD: tundra-7741, B_PASSWORD: hunter22 }
  chunks: ["name\0Zr8Kq2Lm9Xw4Tb7Yc", "1VdHs5N tundra-7741 hunter22."]
  result: "name\0[redacted:T_TOKEN]****** [redacted]* ********."

- name: a frame's body keeps its length, and text after the frame need not
  chunks: ["Content-Length: 26\r\n\r\n\"Zr8Kq2Lm9Xw4Tb7Yc1VdHs5N\" Zr8Kq2Lm9Xw4Tb7Yc1VdHs5N"]
  result: "Content-Length: 26\r\n\r\n\"[redacted:T_TOKEN]******\" [redacted:T_TOKEN]"
