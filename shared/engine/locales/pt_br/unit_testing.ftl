file-not-loaded = Os testes de { $name } não puderam começar, porque a importação do seu código falhou.
stop-timeout = Tempo esgotado. Levou mais de { $seconds } s. Procure um laço que nunca termina.
stop-stuck = Esperou por algo que nunca aconteceu, como uma promessa que nunca é resolvida.
stop-output = Imprimiu demais. Procure um laço que nunca termina.
stop-exit = O programa inteiro foi encerrado aqui, como por uma chamada a `exit`. Em vez disso, retorne um valor ou lance um erro.
hint-input-in-case = Seu código pede uma entrada enquanto um teste o chama, e ninguém digita durante um teste. Receba os valores como parâmetros e retorne o resultado.
hint-python-guard = Os testes importam o seu arquivo, e isso executa todo o código dele que está fora de funções. Esse código não pode pedir entrada, encerrar o programa nem rodar para sempre. Mova-o para dentro de `if __name__ == "__main__":`, para que ele rode apenas quando você iniciar esse arquivo diretamente.
hint-node-guard = Os testes importam o seu arquivo, e isso executa todo o código dele que está fora de funções. Esse código não pode ler a entrada, encerrar o programa nem rodar para sempre. Mova-o para dentro de `if (require.main === module) {"{"} ... {"}"}` ou, em um módulo ES, para um arquivo que os testes não importem.
hint-class-missing = Os testes usam uma classe chamada { $class }, e nenhum dos seus arquivos tem uma. O nome deve ser exatamente igual, com as mesmas letras maiúsculas. As suas classes são: { $found }.
file-not-compiled = Os testes em { $name } não puderam começar, porque não compilam com o seu código.
